/* The C interface between jaunt and a compiled Stan model, which may come from another C++ compiler. A
 * function that returns a string returns null on success, and otherwise the message of Stan's exception. The
 * message is valid until the thread's next call. */
#ifndef JAUNT_STAN_BRIDGE_ABI_H
#define JAUNT_STAN_BRIDGE_ABI_H

#include <stdint.h>

/* The lists of element names that a model has, each in Stan's own order. */
enum jaunt_stan_name_list {
  JAUNT_STAN_UNCONSTRAINED_NAMES,
  JAUNT_STAN_PARAMETER_NAMES,
  JAUNT_STAN_OUTPUT_NAMES /* Parameters, transformed parameters and generated quantities. */
};

struct jaunt_stan_bridge {
  const char* (*open_model)(const char* json_data, uint64_t seed, void** model);
  void (*close_model)(void* model);
  /* Returns names such as "beta.1.2", each followed by a newline. Valid until the thread's next call. */
  const char* (*list_names)(const void* model, enum jaunt_stan_name_list list);

  /* For these two, `x` is unconstrained, and the log density includes the Jacobian. If the model rejects `x`,
   * they write -infinity to `value` and return the reason. After any other error, `value` is NaN. */
  const char* (*compute_log_density)(const void* model, const double* x, double* value);
  /* `value` may lack an additive constant. */
  const char* (*compute_gradient)(const void* model, const double* x, double* value, double* gradient);

  /* Writes the values of `list`, which is not the unconstrained one. Those after a rejection are NaN. */
  const char* (*compute_outputs)(const void* model, const double* x, enum jaunt_stan_name_list list,
                                 uint64_t seed, double* outputs);
  const char* (*unconstrain_parameters)(const void* model, const double* parameters, double* x);
};

#endif
