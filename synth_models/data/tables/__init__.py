"""Tables of any content, as people and spreadsheets save them.

`sheets` opens a file of any format as grids of cells, `delimited` and `workbooks` know the formats, and `numbers` reads
the cells. Price files and scenario files both come in this way.
"""
