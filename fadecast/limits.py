"""Input past these limits is refused. Each is set well above what users really bring."""

MESSAGE_BYTES = 512 * 1024
NESTING = 16
ID_LENGTH = 200
FILE_BYTES = 2 * 1024**3
COLUMNS = 20_000
CELLS = 200_000_000
