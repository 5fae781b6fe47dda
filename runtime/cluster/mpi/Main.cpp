// What `--memcuda-mpi` puts before the program's `main`.
#include "runtime/cluster/mpi/MpiNetwork.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <string_view>
#include <unistd.h>

namespace {

/// A program that rank 0 starts inherits the launcher's variables, but is no rank.
constexpr const char *insideJob = "MEMCUDA_INSIDE_JOB";

pid_t rank0 = 0;
/// Where it is kept while the constructors run.
int standardError = -1;

/// What mpirun or srun has given this process. Null if neither has started it.
const char *launchedRank() {
  if (std::getenv(insideJob))
    return nullptr;
  for (const char *name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"})
    if (const char *rank = std::getenv(name))
      return rank;
  return nullptr;
}

/// Every rank runs the program's constructors, which register its kernels. One speaks for all.
[[gnu::constructor(101)]] void silenceOtherRanks() {
  if (const char *rank = launchedRank(); rank && std::string_view(rank) != "0") {
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    standardError = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    close(nowhere);
  }
}

[[noreturn]] void refuseOwnMpi() {
  std::fputs("memcuda: error: this program calls MPI_Init itself, so do not build it with "
             "--memcuda-mpi, which is for programs that are written for one process\n",
             stderr);
  std::exit(EXIT_FAILURE);
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker and MPI
// choose these names.
extern "C" {

int __real_main(int count, char **words, char **environment);

int __wrap_main(int count, char **words, char **) {
  if (standardError >= 0) {
    dup2(standardError, STDERR_FILENO);
    close(standardError);
  }
  if (launchedRank()) {
    memcuda::cluster::Network &network = memcuda::cluster::startMpi();
    setenv(insideJob, "1", /*replace=*/1);
    memcuda::abi::joinCluster(network);
    rank0 = getpid();
  }
  return __real_main(count, words, environ);
}

[[noreturn]] void __real__exit(int status);

/// The launcher takes a rank that goes without a word for a failure.
[[noreturn]] void __wrap__exit(int status) {
  // A signal handler may have interrupted a thread that holds the runtime's locks.
  constexpr unsigned patience = 10;
  if (rank0 == getpid()) {
    std::signal(SIGALRM, SIG_DFL);
    alarm(patience);
    memcuda::abi::leaveCluster();
  }
  __real__exit(status);
}

[[noreturn]] void __wrap__Exit(int status) { __wrap__exit(status); }

// MPI's own stay within reach as PMPI_Init and PMPI_Init_thread.
int MPI_Init(int *, char ***) { refuseOwnMpi(); }
int MPI_Init_thread(int *, char ***, int, int *) { refuseOwnMpi(); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
