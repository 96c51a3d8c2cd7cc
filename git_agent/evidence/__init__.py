"""Events, their hash chain and signatures, and where they are kept in git."""
