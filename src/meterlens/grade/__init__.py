"""Which meters keep their accuracy in service?"""
