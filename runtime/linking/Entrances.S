// The runtime's entrances, each a jump through TABLE. make-library writes their list.
#include "list.s"

// Weak, since a program may wrap a function of the C library itself.
.macro jump name, target
  .weak \name
  .protected \name
  .type \name, @function
  .p2align 4
\name:
  .cfi_startproc
  movq TABLE@GOTPCREL(%rip), %r11
  jmp *.Lslot(%r11)
  .cfi_endproc
  .size \name, . - \name
  .set .Lslot, .Lslot + 8
.endm

// A CUDA function that the program calls inside `tasks` first waits for them. The runtime's own
// calls come in behind that test. None of these functions takes a floating-point argument.
.macro guard name, target, hook
  .globl \name\().inner
  .type \name\().inner, @function
  .p2align 4
\name\().guarded:
  .cfi_startproc
  cmpl $0, memcuda_open_regions(%rip)
  je \name\().inner
  leaq \hook(%rip), %r11
  call keeping_arguments
\name\().inner:
  jmp \target@PLT
  .cfi_endproc
.endm

.macro slot name, target
  .quad \target
.endm

  .text
  .set .Lslot, 0
  entrances jump
  guards

// Calls %r11. The two return addresses and the six registers leave the stack aligned.
keeping_arguments:
  .cfi_startproc
  .irp register, rdi, rsi, rdx, rcx, r8, r9
  pushq %\register
  .cfi_adjust_cfa_offset 8
  .endr
  call *%r11
  .irp register, r9, r8, rcx, rdx, rsi, rdi
  popq %\register
  .cfi_adjust_cfa_offset -8
  .endr
  ret
  .cfi_endproc

  .section .data.rel.ro, "aw"
  .p2align 3
  .type TABLE, @gnu_unique_object
TABLE:
  entrances slot
  .size TABLE, . - TABLE

  .section .note.GNU-stack, "", @progbits
