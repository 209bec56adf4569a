/* The C interface of a compiled model: its entry points and the setup API. Only jaunt_log_likelihood is
 * required, and it needs no header. The module `jaunt` in model.f90 is the Fortran equivalent. */
#ifndef JAUNT_MODEL_H
#define JAUNT_MODEL_H

#ifdef __cplusplus
extern "C" {
#endif

/* The argument of jaunt_open. It and all pointers obtained from it are valid until jaunt_close returns. */
typedef struct jaunt_setup jaunt_setup;
struct jaunt_setup {
  int size;                 /* The length of x. */
  int rank;                 /* This process's MPI rank. */
  const char* const* names; /* The element names of x, for example "amplitude[0]". */
  const char* scratch;      /* An empty per-process directory, removed after jaunt_close. */

  /* Internal: use the wrapper functions below. */
  void* host;
  const double* (*column)(const jaunt_setup*, const char*, const char*, int*);
  const char* const* (*text_column)(const jaunt_setup*, const char*, const char*, int*);
  double (*number)(const jaunt_setup*, const char*, double);
  const char* (*text)(const jaunt_setup*, const char*, const char*);
  const char* (*path)(const jaunt_setup*, const char*);
  void (*expect)(const jaunt_setup*, const char*, int);
  void (*derived)(const jaunt_setup*, const char*);
  void (*fail)(const jaunt_setup*, const char*);
};

#pragma GCC visibility push(default)

/* x holds the parameters in the run file's order, strictly inside their bounds. Return -INFINITY for a
 * point outside the support. */
double jaunt_log_likelihood(const double* x, const void* context);

/* Called first, once per process. Returns `context`, which is null if jaunt_open is not defined. */
void* jaunt_open(const jaunt_setup* setup);
void jaunt_close(void* context);

/* If defined, it is used for sampling. `points` is row-major, with `count` rows of setup->size values. */
void jaunt_log_likelihood_batch(const double* points, int count, double* values, const void* context);

/* Returns the log likelihood and writes its gradient with respect to x. `gradient` is zero-initialized. */
double jaunt_gradient(const double* x, double* gradient, const void* context);

/* If defined, it is used in place of jaunt_gradient. It writes `values` as jaunt_log_likelihood_batch does.
 * `gradients` has the shape of `points`, and is zero-initialized. */
void jaunt_gradient_batch(const double* points, int count, double* values, double* gradients,
                          const void* context);

/* Writes the quantities declared with jaunt_derived to `derived`, in declaration order. */
void jaunt_derive(const double* x, double* derived, const void* context);

/* Returns nonzero if threads may call the model concurrently. Default: 1 in C and C++, 0 in Fortran. */
int jaunt_thread_safe(void);

#pragma GCC visibility pop

/* The setup API, for use in jaunt_open. A failed request terminates the run with an error message, so
 * return values need no error checks. */

/* Returns column `name` as finite numbers, and writes its length to `row_count` unless that is null.
 * `table` may be null if there is only one table. */
static inline const double* jaunt_column(const jaunt_setup* setup, const char* table, const char* name,
                                         int* row_count) {
  return setup->column(setup, table, name, row_count);
}
static inline const char* const* jaunt_text_column(const jaunt_setup* setup, const char* table,
                                                   const char* name, int* row_count) {
  return setup->text_column(setup, table, name, row_count);
}

/* Returns option `name`, or `fallback` if the run file does not set it. A NaN or null `fallback` makes the
 * option required. */
static inline double jaunt_number(const jaunt_setup* setup, const char* name, double fallback) {
  return setup->number(setup, name, fallback);
}
static inline const char* jaunt_text(const jaunt_setup* setup, const char* name, const char* fallback) {
  return setup->text(setup, name, fallback);
}
/* Returns the required option `name` as a file path, resolved against the run file's directory. */
static inline const char* jaunt_path(const jaunt_setup* setup, const char* name) {
  return setup->path(setup, name);
}

/* Declares the next expected parameter and its element count. If any parameter is declared, the run file's
 * parameters must match the declarations exactly. */
static inline void jaunt_expect(const jaunt_setup* setup, const char* name, int size) {
  setup->expect(setup, name, size);
}

/* Declares the next derived quantity. */
static inline void jaunt_derived(const jaunt_setup* setup, const char* name) { setup->derived(setup, name); }

/* Does not return. In jaunt_open it rejects the input; later it fails the evaluation of the current point. */
static inline void jaunt_fail(const jaunt_setup* setup, const char* message) { setup->fail(setup, message); }

#ifdef __cplusplus
}
#endif

#endif
