"""Problems with reference solutions, and functions to run and score them."""
