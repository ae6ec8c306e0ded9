"""The method statement: a procedure for the customer to approve, and for a crew to work from on paper."""
