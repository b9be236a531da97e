"""Arrow's data types: how they are spelled, and which convert to which.

Start at `schema`, whose `Schema` and `Field` users see. Inside, each field has a parsed `DataType`,
and `formats` builds the strings that those are parsed from. `type_parser` and `type_text` go
between types and text such as "list<int32>". `casts` has the one table of conversions.
`from_class` makes a schema of a class's annotations.
"""
