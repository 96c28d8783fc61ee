"""Any loss on many sparse columns, from products with X alone."""
