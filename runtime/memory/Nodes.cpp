#include "runtime/memory/Nodes.h"

#include <bitset>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace memcuda {

void preferNode(std::span<std::byte> memory, unsigned node) {
  std::bitset<1024> nodes;
  int policy = MPOL_DEFAULT;
  if (node >= nodes.size() || syscall(SYS_get_mempolicy, &policy, nullptr, 0, nullptr, 0) != 0 ||
      policy != MPOL_DEFAULT)
    return;
  nodes.set(node);
  syscall(SYS_mbind, memory.data(), memory.size(), MPOL_PREFERRED, &nodes, nodes.size() + 1, 0);
}

} // namespace memcuda
