"""Problems whose tests are pytest files. Each of pytest's items becomes a test that stands alone."""
