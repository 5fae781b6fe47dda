// Residency directives, copies and fills under MEMCUDA_CHECK. Each calls `work` once.
#pragma once

#include "runtime/check/Check.h"
#include "runtime/check/KeptData.h"

namespace memcuda::check {

class DirectiveCheck {
public:
  DirectiveCheck(KeptData &data, const abi::RangeList &list, const std::function<void()> &work);

  /// `region` is null for `map`.
  void keep(const abi::RangeList *region);
  void leaveRegion();
  void unmap();
  void update();
  void beginUse();
  void endUse();

private:
  void release(const ByteSet &wanted, abi::Afterwards afterwards);

  KeptData &data;
  const abi::RangeList &list;
  const std::function<void()> &work;
  std::string culprit;
  /// Of all the sections.
  ByteSet bytes;
};

void checkTransfer(KeptData &data, const Transfer &transfer, const std::function<void()> &work);

} // namespace memcuda::check
