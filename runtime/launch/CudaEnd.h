// CUDA crashes if it shuts down while another thread is inside it. So `exit` first lets the
// launches that are under way end, and other threads' later ones find CUDA gone.
#pragma once

namespace memcuda::cudaend {

/// Call it once, just after CUDA's first use. Its handler then runs before CUDA's own, and after
/// the destructors that may still launch.
void watchForExit();

/// Whether this thread began a launch after another had started to exit.
bool isLockedOut();
bool isExiting();

/// Around a launch. They nest.
class Use {
public:
  Use();
  ~Use();
  Use(const Use &) = delete;
  Use &operator=(const Use &) = delete;
};

} // namespace memcuda::cudaend
