"""The way in: requests are validated, stamped and put in one order."""
