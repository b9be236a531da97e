from parquetx._core.arrow.abi cimport Span
from parquetx._core.runtime.memory cimport Buffer
from parquetx._core.runtime.status cimport Error, Status
from parquetx._core.variant.builder cimport Builder


# Start the builder anew with the value of a JSON text.
cdef Status parse_json(Builder* builder, Span text, Buffer* scratch, Error* error) noexcept nogil
# Whether a text is JSON. That includes what a variant cannot hold, such as a repeated key.
cdef Status check_json(Span text, Buffer* scratch, Error* error) noexcept nogil
