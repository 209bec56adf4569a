! Poisson counts of a decay over a constant background, with the half-life as a derived quantity.
module decay
  use jaunt
  implicit none
  real(c_double), allocatable :: times(:), counts(:)
  real(c_double) :: log_factorials

contains

  type(c_ptr) function jaunt_open(setup) bind(c)
    type(jaunt_setup), intent(in) :: setup
    times = jaunt_column(setup, "time")
    counts = jaunt_column(setup, "counts")
    log_factorials = sum(log_gamma(counts + 1))
    call jaunt_derived(setup, "half_life")
    jaunt_open = c_null_ptr
  end function

  real(c_double) function jaunt_log_likelihood(x, context) bind(c)
    real(c_double), intent(in) :: x(3)
    type(c_ptr), value :: context
    real(c_double) :: expected(size(times))
    expected = x(1) * exp(-times / x(2)) + x(3)
    jaunt_log_likelihood = sum(counts * log(expected) - expected) - log_factorials
  end function

  subroutine jaunt_derive(x, derived, context) bind(c)
    real(c_double), intent(in) :: x(3)
    real(c_double), intent(out) :: derived(1)
    type(c_ptr), value :: context
    derived(1) = x(2) * log(2.0_c_double)
  end subroutine

end module
