from .inference.certificates import Certificate as Certificate
from .tables import Reading as Reading
from .tables import read_table as read_table
from .tables.answers import join_tables as join_tables
from .unaided import UnaidedData as UnaidedData
