! The Fortran setup API, for use in jaunt_open. model.h documents each call and the model's entry points.
! A model compiled by jaunt only needs `use jaunt`; a prebuilt library must also compile this file.
module jaunt
  use, intrinsic :: iso_c_binding
  use, intrinsic :: ieee_arithmetic, only: ieee_value, ieee_quiet_nan, ieee_negative_inf
  implicit none
  private :: to_c_string, from_c_string, ieee_value, ieee_quiet_nan, ieee_negative_inf

  type, bind(c) :: jaunt_setup
    integer(c_int) :: size, rank
    type(c_ptr) :: names, scratch, host
    type(c_funptr) :: column, text_column, number, text, path, expect, derived, fail
  end type

  abstract interface
    type(c_ptr) function jaunt_column_call(setup, table, name, row_count) bind(c)
      import
      type(jaunt_setup), intent(in) :: setup
      character(kind=c_char), intent(in) :: table(*), name(*)
      integer(c_int), intent(out) :: row_count
    end function
    real(c_double) function jaunt_number_call(setup, name, fallback) bind(c)
      import
      type(jaunt_setup), intent(in) :: setup
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: fallback
    end function
    type(c_ptr) function jaunt_text_call(setup, name, fallback) bind(c)
      import
      type(jaunt_setup), intent(in) :: setup
      character(kind=c_char), intent(in) :: name(*)
      character(kind=c_char), intent(in), optional :: fallback(*)
    end function
    type(c_ptr) function jaunt_path_call(setup, name) bind(c)
      import
      type(jaunt_setup), intent(in) :: setup
      character(kind=c_char), intent(in) :: name(*)
    end function
    subroutine jaunt_expect_call(setup, name, size) bind(c)
      import
      type(jaunt_setup), intent(in) :: setup
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: size
    end subroutine
    subroutine jaunt_tell_call(setup, text) bind(c)
      import
      type(jaunt_setup), intent(in) :: setup
      character(kind=c_char), intent(in) :: text(*)
    end subroutine
  end interface

contains

  ! Returns -infinity, the log likelihood of a point outside the support.
  pure real(c_double) function jaunt_impossible()
    jaunt_impossible = ieee_value(1.0_c_double, ieee_negative_inf)
  end function

  function jaunt_column(setup, name, table) result(values)
    type(jaunt_setup), intent(in) :: setup
    character(*), intent(in) :: name
    character(*), intent(in), optional :: table
    real(c_double), allocatable :: values(:)
    real(c_double), pointer :: column_view(:)
    procedure(jaunt_column_call), pointer :: callback
    type(c_ptr) :: address
    integer(c_int) :: row_count
    call c_f_procpointer(setup%column, callback)
    address = callback(setup, to_c_string(table), to_c_string(name), row_count)
    call c_f_pointer(address, column_view, [row_count])
    values = column_view
  end function

  function jaunt_text_cell(setup, name, row, table) result(text)
    type(jaunt_setup), intent(in) :: setup
    character(*), intent(in) :: name
    integer, intent(in) :: row
    character(*), intent(in), optional :: table
    character(:), allocatable :: text
    type(c_ptr), pointer :: cells(:)
    procedure(jaunt_column_call), pointer :: callback
    type(c_ptr) :: address
    integer(c_int) :: row_count
    character(64) :: range_text
    call c_f_procpointer(setup%text_column, callback)
    address = callback(setup, to_c_string(table), to_c_string(name), row_count)
    if (row < 1 .or. row > row_count) then
      write (range_text, '(a, i0, a, i0)') ": row must be from 1 to ", row_count, ", got ", row
      call jaunt_fail(setup, "row is out of range for column " // trim(name) // trim(range_text))
    end if
    call c_f_pointer(address, cells, [row_count])
    text = from_c_string(cells(row))
  end function

  real(c_double) function jaunt_number(setup, name, fallback)
    type(jaunt_setup), intent(in) :: setup
    character(*), intent(in) :: name
    real(c_double), intent(in), optional :: fallback
    procedure(jaunt_number_call), pointer :: callback
    real(c_double) :: default_value
    default_value = ieee_value(default_value, ieee_quiet_nan)
    if (present(fallback)) default_value = fallback
    call c_f_procpointer(setup%number, callback)
    jaunt_number = callback(setup, to_c_string(name), default_value)
  end function

  function jaunt_text(setup, name, fallback) result(text)
    type(jaunt_setup), intent(in) :: setup
    character(*), intent(in) :: name
    character(*), intent(in), optional :: fallback
    character(:), allocatable :: text
    procedure(jaunt_text_call), pointer :: callback
    call c_f_procpointer(setup%text, callback)
    if (present(fallback)) then
      text = from_c_string(callback(setup, to_c_string(name), to_c_string(fallback)))
    else
      text = from_c_string(callback(setup, to_c_string(name)))
    end if
  end function

  function jaunt_path(setup, name) result(path)
    type(jaunt_setup), intent(in) :: setup
    character(*), intent(in) :: name
    character(:), allocatable :: path
    procedure(jaunt_path_call), pointer :: callback
    call c_f_procpointer(setup%path, callback)
    path = from_c_string(callback(setup, to_c_string(name)))
  end function

  function jaunt_scratch(setup) result(directory)
    type(jaunt_setup), intent(in) :: setup
    character(:), allocatable :: directory
    directory = from_c_string(setup%scratch)
  end function

  ! Returns the name of x(element).
  function jaunt_name(setup, element) result(name)
    type(jaunt_setup), intent(in) :: setup
    integer, intent(in) :: element
    character(:), allocatable :: name
    type(c_ptr), pointer :: names(:)
    call c_f_pointer(setup%names, names, [setup%size])
    name = from_c_string(names(element))
  end function

  subroutine jaunt_expect(setup, name, size)
    type(jaunt_setup), intent(in) :: setup
    character(*), intent(in) :: name
    integer, intent(in) :: size
    procedure(jaunt_expect_call), pointer :: callback
    call c_f_procpointer(setup%expect, callback)
    call callback(setup, to_c_string(name), int(size, c_int))
  end subroutine

  subroutine jaunt_derived(setup, name)
    type(jaunt_setup), intent(in) :: setup
    character(*), intent(in) :: name
    procedure(jaunt_tell_call), pointer :: callback
    call c_f_procpointer(setup%derived, callback)
    call callback(setup, to_c_string(name))
  end subroutine

  subroutine jaunt_fail(setup, message)
    type(jaunt_setup), intent(in) :: setup
    character(*), intent(in) :: message
    procedure(jaunt_tell_call), pointer :: callback
    call c_f_procpointer(setup%fail, callback)
    call callback(setup, to_c_string(message))
  end subroutine

  function to_c_string(text)
    character(*), intent(in), optional :: text
    character(:), allocatable :: to_c_string
    to_c_string = c_null_char
    if (present(text)) to_c_string = trim(text) // c_null_char
  end function

  function from_c_string(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: characters(:)
    call c_f_pointer(address, characters, [huge(0)])
    text = ""
    do while (characters(len(text) + 1) /= c_null_char)
      text = text // characters(len(text) + 1)
    end do
  end function

end module
