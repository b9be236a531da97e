"""Joining the small files of each partition.

Start at `compact`. It finds the small files that follow each other in a folder (`plan`), and cuts
them into `groups` that one footer can describe. `output` writes the rows of a group, copying some
row groups as they are (`copying`), to files whose `names` sort where the old ones did. One
transaction then exchanges them all (`commit/replacement`).
"""
