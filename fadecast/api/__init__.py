"""The jobs behind the file commands: tables in, data frames out."""
