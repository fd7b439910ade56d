"""Which transformer really feeds each customer?"""
