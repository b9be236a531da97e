from parquetx.errors import *
from parquetx.arrow.table import Table, Column
from parquetx.arrow.schema import Schema, Field
from parquetx.read.file import *
