"""Price files as vendors and spreadsheets write them.

`layout` finds a sheet's columns from its `header`, by the `names` it knows and by content. `rows` reads them, with
`dates` for their days. `reader` does so for each sheet of a file, and `file_symbols` names a table that names nothing.
"""
