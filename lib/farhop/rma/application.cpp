#include "farhop/rma/application.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/rma/environment.hpp"
#include "farhop/rma/mpi.hpp"
#include "farhop/rma/own_mpi.hpp"

namespace farhop {
namespace {

bool prepared = false;
thread_local int locks_held = 0;

bool is_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

void refuse_finalised() {
  int finalised = 0;
  MPI_Finalized(&finalised);
  if (finalised == 0) return;
  reject(
      "MPI has been finalised, and a process can't start it again. Keep one Cluster for longer.");
}

}  // namespace

void prepare_mpi() {
  if (is_started()) reject("MPI has started already. Call farhop::prepare_mpi() before it does.");
  rma::prepare_environment();
  prepared = true;
}

MpiLock::MpiLock() {
  rma::mpi_mutex().lock();
  ++locks_held;
}

MpiLock::~MpiLock() {
  --locks_held;
  rma::mpi_mutex().unlock();
}

void rma::check_application(const Communicator& communicator) {
  refuse_under_mpi_lock();
  refuse_finalised();
  if (!is_started() || !prepared) {
    reject(
        "to use a communicator of your own, call farhop::prepare_mpi() and then MPI_Init_thread "
        "before you make the Cluster.");
  }
  int level = 0;
  FARHOP_MPI(MPI_Query_thread, &level);
  if (level < MPI_THREAD_SERIALIZED) {
    reject(
        "MPI was started without support for farhop's progress thread. Ask MPI_Init_thread for "
        "MPI_THREAD_SERIALIZED.");
  }
  if (communicator.handle == MPI_COMM_NULL) {
    reject("the communicator is MPI_COMM_NULL. Make the Cluster only on ranks that belong to it.");
  }
  int joins_two_groups = 0;
  FARHOP_MPI(MPI_Comm_test_inter, communicator.handle, &joins_two_groups);
  if (joins_two_groups != 0) {
    reject("the communicator is an intercommunicator. Merge it with MPI_Intercomm_merge.");
  }
}

void rma::refuse_second_start() {
  refuse_finalised();
  if (!is_started()) return;
  reject(
      "MPI has started already. Use the Cluster that started it or, if you did, make one from a "
      "farhop::Communicator.");
}

bool rma::holds_mpi_lock() { return locks_held > 0; }

void rma::refuse_under_mpi_lock() {
  if (!holds_mpi_lock()) return;
  reject("farhop was called by a thread that holds an MpiLock. Hold it around MPI calls only.");
}

}  // namespace farhop
