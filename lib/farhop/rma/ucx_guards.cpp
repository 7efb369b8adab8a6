#include "farhop/rma/ucx_guards.hpp"

#include <pthread.h>

#include "farhop/rma/library.hpp"
#include "farhop/rma/runtime.hpp"

namespace farhop::rma {
namespace {

// Each request in flight holds a reference that UCX counts in 8 bits (ompi#14192).
constexpr int kRequestsBetweenFlushes = 64;

char to_lock = 0;
char to_unlock = 0;

// When a thread ends, the component unlinks its state from lists that other threads walk, with no
// lock below MPI_THREAD_MULTIPLE. It does so in the destructors of its thread-specific keys. Those
// run in rounds, in the order in which the keys were made, so this older key takes the MPI lock
// before them and gives it back in the next round.
pthread_key_t thread_end_key() {
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    pthread_key_create(&key, [](void* step) {
      if (step == &to_unlock) return mpi_mutex().unlock();
      mpi_mutex().lock();
      pthread_setspecific(thread_end_key(), &to_unlock);
    });
    return key;
  }();
  return kKey;
}

}  // namespace

void prepare_ucx_guards() { thread_end_key(); }

void guard_ucx_request(const Exposed& exposed) {
  static const bool kIsAffected = open_mpi_version() >= Version{5, 0, 0};
  static int unflushed = 0;
  if (!kIsAffected || exposed.component != "ucx") return;
  pthread_setspecific(thread_end_key(), &to_lock);
  if (++unflushed < kRequestsBetweenFlushes) return;
  unflushed = 0;
  FARHOP_MPI(MPI_Win_flush_all, exposed.window);
}

}  // namespace farhop::rma
