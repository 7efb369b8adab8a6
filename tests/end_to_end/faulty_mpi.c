// Preloaded into ranks, to give their MPI the fault that FAULT names, or to watch it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has(const char* fault) { return strstr(getenv("FAULT"), fault) != NULL; }

int MPI_Rget(void* out, int count, MPI_Datatype type, int rank, MPI_Aint at, int their_count,
             MPI_Datatype their_type, MPI_Win window, MPI_Request* request) {
  if (has(their_type == MPI_BYTE ? "plain gets" : "indexed gets")) at += 8;
  return PMPI_Rget(out, count, type, rank, at, their_count, their_type, window, request);
}

int MPI_Rput(const void* in, int count, MPI_Datatype type, int rank, MPI_Aint at, int their_count,
             MPI_Datatype their_type, MPI_Win window, MPI_Request* request) {
  if (has("puts")) at += 8;
  return PMPI_Rput(in, count, type, rank, at, their_count, their_type, window, request);
}

static void show_yielding(const char* call) {
  if (!has("watch")) return;
  bool (*set)(bool) = dlsym(RTLD_DEFAULT, "opal_progress_set_yield_when_idle");
  const bool yields = set(false);
  set(yields);
  printf("%s %s\n", call, yields ? "yields" : "spins");
  fflush(stdout);
}

int MPI_Win_create(void* base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm ranks,
                   MPI_Win* window) {
  show_yielding("MPI_Win_create");
  return PMPI_Win_create(base, size, unit, info, ranks, window);
}

int MPI_Improbe(int source, int tag, MPI_Comm ranks, int* found, MPI_Message* message,
                MPI_Status* status) {
  static int calls = 0;
  if (++calls % 50 == 1) show_yielding("MPI_Improbe");
  int rank = 0;
  PMPI_Comm_rank(ranks, &rank);
  if (has("slow") && rank == 1) usleep(30000);
  return PMPI_Improbe(source, tag, ranks, found, message, status);
}
