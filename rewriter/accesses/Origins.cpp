#include "rewriter/accesses/Origins.h"

#include "rewriter/accesses/UserLine.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace memcuda {
namespace {

/// A copy can keep this many low bits of an address.
constexpr uint64_t largestAlignment = 1 << 21;

bool holdsPointer(Type *type) {
  return type->isPointerTy() || any_of(type->subtypes(), holdsPointer);
}

/// For `address & mask` or `address % power`: the alignment that it depends on, and whether the
/// result is still an address.
std::optional<std::pair<uint64_t, bool>> maskOf(const Instruction &instruction) {
  using namespace PatternMatch;
  const APInt *constant = nullptr;
  APInt mask;
  if (match(&instruction, m_And(m_Value(), m_APInt(constant))))
    mask = *constant;
  else if (match(&instruction, m_IRem(m_Value(), m_APInt(constant))) && constant->isPowerOf2())
    mask = *constant - 1;
  else if (isa<TruncInst>(instruction) && instruction.getType()->getScalarSizeInBits() <= 16)
    mask = APInt::getLowBitsSet(64, instruction.getType()->getScalarSizeInBits());
  else
    return std::nullopt;
  bool keepsAddress = mask.isNegative();
  unsigned bits = (keepsAddress ? ~mask : mask).getActiveBits();
  if (bits > Log2_64(largestAlignment))
    return std::nullopt;
  return std::pair(uint64_t{1} << bits, keepsAddress);
}

bool isAddress(const Origin &origin) {
  return !origin.pointers.empty() || !origin.objects.empty() || !origin.loadedFrom.empty();
}

/// Whether it may be an address that does not move when the arguments' memory is copied.
bool staysPut(const Origin &origin) { return origin.foreign || !origin.loadedFrom.empty(); }

/// The parameter and offset that `address` names, if it is a fixed place in a struct parameter.
std::optional<std::pair<unsigned, uint64_t>> fixedPlace(const Value *address,
                                                        const DataLayout &layout) {
  APInt offset(64, 0);
  const auto *parameter =
      dyn_cast<Argument>(address->stripAndAccumulateConstantOffsets(layout, offset, true));
  if (!parameter || !parameter->hasByValAttr())
    return std::nullopt;
  return std::pair(parameter->getArgNo(), offset.getZExtValue());
}

} // namespace

bool isScratch(const Value *object) {
  constexpr unsigned sharedSpace = 3;
  return isa<AllocaInst>(object) || object->getType()->getPointerAddressSpace() == sharedSpace;
}

bool isLibraryCall(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  return call.isInlineAsm() ||
         (callee && (callee->isIntrinsic() || callee->getName().starts_with("__nv_") ||
                     is_contained<StringRef>({"vprintf", "__assertfail", "malloc", "free"},
                                             callee->getName())));
}

bool Origin::add(const Origin &other) {
  bool grew = pointers |= other.pointers;
  grew |= loadedFrom |= other.loadedFrom;
  grew |= objects.set_union(other.objects);
  grew |= other.foreign && !foreign;
  foreign |= other.foreign;
  return grew;
}

Origins::Origins(const DeviceKernel &kernel, abi::KernelTable &table)
    : kernel(kernel), table(table) {
  findPointers();
  for (bool changed = true; changed;) {
    changed = false;
    for (const Instruction &instruction : instructions(*kernel.function)) {
      Origin result = resultOf(instruction);
      if (isAddress(result) || result.foreign)
        changed |= origins[&instruction].add(result);
      changed |= propagateStores(instruction);
    }
  }
  for (const Instruction &instruction : instructions(*kernel.function))
    observe(instruction);
}

void Origins::addPointer(unsigned parameter, unsigned offset, const std::string &name) {
  uint32_t packed = table.parameters[parameter].offset + offset;
  if (any_of(table.pointers, [&](const abi::Pointer &known) { return known.offset == packed; }))
    return;
  auto index = static_cast<uint32_t>(table.pointers.size());
  table.pointers.push_back(
      {.name = name, .parameter = parameter, .offset = packed, .family = index});
  const Argument *argument = kernel.function->getArg(parameter);
  if (!argument->hasByValAttr())
    origins[argument].pointers.set(index);
}

void Origins::findPointers() {
  for (const ArgumentField &field : kernel.fields) {
    if (!field.isPointer)
      continue;
    addPointer(field.parameter, field.offset, field.name);
    if (field.reachesPointers)
      reachPointers.set(table.pointers.size() - 1);
  }
  // Raw storage can hide a pointer from the declarations, but not from the load.
  for (const Instruction &instruction : instructions(*kernel.function)) {
    const auto *load = dyn_cast<LoadInst>(&instruction);
    if (!load || !load->getType()->isPointerTy())
      continue;
    if (auto place = fixedPlace(load->getPointerOperand(), load->getDataLayout()))
      addPointer(place->first, place->second,
                 table.parameters[place->first].name + "+" + std::to_string(place->second));
  }
}

Origin Origins::of(const Value *value) const {
  Origin origin;
  const auto *parameter = dyn_cast<Argument>(value);
  if (isa<AllocaInst, GlobalVariable>(value) || (parameter && parameter->hasByValAttr())) {
    origin.objects.insert(value);
  } else if (isa<ConstantExpr, ConstantAggregate>(value)) {
    for (const Value *operand : cast<Constant>(value)->operands())
      origin.add(of(operand));
  } else if (auto known = origins.find(value); known != origins.end()) {
    return known->second;
  }
  return origin;
}

Origin Origins::targetOf(const Value *address) const {
  Origin target = of(address);
  if (isAddress(target) || target.foreign || isa<Constant>(getUnderlyingObject(address)))
    return target;
  for (unsigned pointer = 0; pointer < table.pointers.size(); ++pointer)
    target.loadedFrom.set(pointer);
  target.foreign = true;
  return target;
}

/// The origin of the pointers that lie at `address`.
Origin Origins::loadedThrough(const Value *address, std::optional<uint64_t> bytes) const {
  Origin from = of(address);
  Origin loaded;
  loaded.loadedFrom = from.pointers | from.loadedFrom;
  loaded.foreign = from.foreign;
  for (const Value *object : from.objects) {
    const auto *parameter = dyn_cast<Argument>(object);
    if (!parameter) {
      loaded.add(contents.lookup(object));
      loaded.foreign |= !isScratch(object);
      continue;
    }
    auto place = fixedPlace(address, kernel.function->getDataLayout());
    for (auto [index, pointer] : enumerate(table.pointers)) {
      uint64_t offset = pointer.offset - table.parameters[pointer.parameter].offset;
      if (pointer.parameter == parameter->getArgNo() &&
          (!place || !bytes || (place->second <= offset && offset + 8 <= place->second + *bytes)))
        loaded.pointers.set(index);
    }
  }
  return loaded;
}

/// Unlike `of`, this suspects any loaded word of being an address: a small struct is copied as an
/// integer, and a union may be read as one.
Origin Origins::bitsOf(const Value *value) const {
  Origin bits;
  SmallSetVector<const Value *, 4> sources;
  sources.insert(value);
  for (size_t index = 0; index < sources.size(); ++index) {
    const Value *source = sources[index];
    bits.add(of(source));
    if (!source->getType()->isIntOrIntVectorTy() ||
        source->getType()->getPrimitiveSizeInBits() < 64)
      continue;
    if (const auto *load = dyn_cast<LoadInst>(source))
      bits.add(
          loadedThrough(load->getPointerOperand(), load->getType()->getPrimitiveSizeInBits() / 8));
    else if (isa<PHINode, SelectInst, FreezeInst>(source))
      sources.insert_range(cast<User>(source)->operand_values());
  }
  return bits;
}

Origin Origins::reachableFrom(const Value *address) const {
  Origin all = of(address);
  for (size_t index = 0; index < all.objects.size(); ++index)
    all.add(loadedThrough(all.objects[index], std::nullopt));
  all.loadedFrom |= all.pointers & reachPointers;
  return all;
}

Origin Origins::resultOf(const Instruction &instruction) const {
  Type *type = instruction.getType();
  Origin result;
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    const Value *address = instruction.getOperand(0);
    uint64_t bytes = instruction.getDataLayout().getTypeStoreSize(type);
    // A struct is often copied as integers, so a pointer in a parameter counts whatever its type.
    if (holdsPointer(type) || fixedPlace(address, instruction.getDataLayout()))
      return loadedThrough(address, bytes);
    return result;
  }
  if (const auto *call = dyn_cast<CallBase>(&instruction); call && !isa<MinMaxIntrinsic>(call)) {
    // Assembly that stays in registers may convert an address, or cut it in two.
    if (const auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
        assembly && !holdsPointer(type) && !assembly->getAsmString().contains('['))
      for (const Value *argument : call->args())
        result.add(of(argument));
    if (!holdsPointer(type))
      return result;
    for (const Value *argument : call->args())
      result.add(reachableFrom(argument));
    result.foreign |= !isa<IntrinsicInst>(call);
    return result;
  }
  if (const auto *element = dyn_cast<GetElementPtrInst>(&instruction);
      element && !isa<ConstantPointerNull>(element->getPointerOperand()))
    return of(element->getPointerOperand());
  if (isa<CmpInst, StoreInst>(instruction) || type->isFPOrFPVectorTy())
    return result;
  if (auto mask = maskOf(instruction); mask && !mask->second)
    return result;
  // The distance between two addresses is no address.
  if (instruction.getOpcode() == Instruction::Sub && isAddress(of(instruction.getOperand(0))) &&
      isAddress(of(instruction.getOperand(1))))
    return result;

  for (const Value *operand : instruction.operands())
    result.add(of(operand));
  if (isa<IntToPtrInst>(instruction) && !isAddress(result)) {
    result = bitsOf(instruction.getOperand(0));
    // An integer of unknown descent may have been read from any argument's memory.
    if (!isAddress(result))
      for (unsigned pointer = 0; pointer < table.pointers.size(); ++pointer)
        result.loadedFrom.set(pointer);
    result.foreign = true;
  }
  return result;
}

bool Origins::store(const Value *address, const Origin &value, const Instruction &at) {
  if (!isAddress(value) && !value.foreign)
    return false;
  Origin target = of(address);
  if (!target.pointers.empty() || !target.loadedFrom.empty() || target.foreign ||
      !all_of(target.objects, isScratch))
    escape(value, at);
  bool grew = false;
  for (const Value *object : target.objects)
    grew |= contents[object].add(value);
  return grew;
}

bool Origins::propagateStores(const Instruction &instruction) {
  if (const auto *plain = dyn_cast<StoreInst>(&instruction))
    return store(plain->getPointerOperand(), bitsOf(plain->getValueOperand()), instruction);
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
    return store(instruction.getOperand(0),
                 of(instruction.getOperand(instruction.getNumOperands() - 1)), instruction);
  if (const auto *copy = dyn_cast<MemTransferInst>(&instruction)) {
    const auto *length = dyn_cast<ConstantInt>(copy->getLength());
    std::optional<uint64_t> bytes = length ? std::optional(length->getZExtValue()) : std::nullopt;
    return store(copy->getRawDest(), loadedThrough(copy->getRawSource(), bytes), instruction);
  }

  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call || isLibraryCall(*call))
    return false;
  // A function that was not inlined may put any pointer that it gets wherever a pointer fits.
  Origin passed;
  for (const Value *argument : call->args())
    passed.add(reachableFrom(argument));
  if (!passed.loadedFrom.empty() && passed.pointers.intersects(reachPointers))
    escape(passed, instruction);
  // It may also compare them.
  relate(passed, passed);
  bool grew = false;
  for (const Value *object : passed.objects)
    if (const auto *local = dyn_cast<AllocaInst>(object);
        local && holdsPointer(local->getAllocatedType()))
      grew |= contents[object].add(passed);
  return grew;
}

void Origins::escape(const Origin &value, const Instruction &at) {
  for (unsigned index : value.pointers) {
    abi::Pointer &pointer = table.pointers[index];
    if (!std::exchange(pointer.escapes, true))
      pointer.escapesAt = userLine(at);
  }
}

void Origins::relate(const Origin &a, const Origin &b) {
  if (a.pointers.empty() || b.pointers.empty())
    return;
  uint32_t family = table.pointers[a.pointers.find_first()].family;
  for (unsigned member : a.pointers | b.pointers) {
    uint32_t joined = table.pointers[member].family;
    for (abi::Pointer &pointer : table.pointers)
      pointer.family = pointer.family == joined ? family : pointer.family;
  }
}

/// Returns whether the instruction's result is the same for a moved copy, or moves with it.
bool Origins::observeInteger(const Instruction &instruction) {
  if (auto mask = maskOf(instruction)) {
    for (unsigned index : of(instruction.getOperand(0)).pointers)
      table.pointers[index].alignment = std::max(table.pointers[index].alignment, mask->first);
    return true;
  }
  switch (instruction.getOpcode()) {
  case Instruction::Sub: {
    Origin left = of(instruction.getOperand(0));
    Origin right = of(instruction.getOperand(1));
    relate(left, right);
    return !isAddress(left) || !isAddress(right) || (!staysPut(left) && !staysPut(right));
  }
  // These only pass the bits on; what uses the result is judged in its turn.
  case Instruction::Add:
  case Instruction::Or:
  case Instruction::Xor:
  case Instruction::Trunc:
  case Instruction::ZExt:
  case Instruction::SExt:
  case Instruction::IntToPtr:
  case Instruction::BitCast:
  case Instruction::PHI:
  case Instruction::Select:
  case Instruction::Freeze:
  case Instruction::Store:
  case Instruction::InsertValue:
  case Instruction::InsertElement:
  case Instruction::AtomicRMW:
  case Instruction::AtomicCmpXchg:
    return true;
  case Instruction::Call:
    if (isa<MinMaxIntrinsic>(instruction))
      relate(of(instruction.getOperand(0)), of(instruction.getOperand(1)));
    return isa<MinMaxIntrinsic>(instruction) || cast<CallBase>(instruction).isInlineAsm();
  default:
    return false;
  }
}

void Origins::observe(const Instruction &instruction) {
  if (isa<ICmpInst>(instruction)) {
    Origin left = of(instruction.getOperand(0));
    Origin right = of(instruction.getOperand(1));
    relate(left, right);
    // Only a test for null says the same about a copy as a comparison with a foreign address.
    for (unsigned side : {0, 1}) {
      const auto *constant = dyn_cast<Constant>(instruction.getOperand(1 - side));
      const Origin &other = side == 0 ? right : left;
      if (!(constant && constant->isNullValue()) && (!isAddress(other) || staysPut(other)))
        escape(side == 0 ? left : right, instruction);
    }
    return;
  }
  if (const auto *call = dyn_cast<CallBase>(&instruction);
      call && call->getCalledFunction() && call->getCalledFunction()->getName() == "vprintf")
    return escape(loadedThrough(call->getArgOperand(1), std::nullopt), instruction);

  for (const Value *operand : instruction.operands()) {
    Origin origin = operand->getType()->isIntegerTy() ? of(operand) : Origin();
    if (!origin.pointers.empty() && !observeInteger(instruction))
      escape(origin, instruction);
  }
}

} // namespace memcuda
