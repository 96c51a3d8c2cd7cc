"""Reading evidence back: verification and reports."""
