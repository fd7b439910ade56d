"""Which positions on the verification line are faulty?"""
