"""How many spares a part needs until the end of support, and what each resolution would cost."""
