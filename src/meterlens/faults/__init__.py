"""What is wrong with a meter reported faulty?"""
