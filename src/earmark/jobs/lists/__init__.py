"""Reading call lists as spreadsheets save them."""
