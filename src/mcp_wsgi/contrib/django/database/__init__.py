"""Django's database: the transaction around a call, and the two stores that workers share."""
