"""How much does the model need each feature?"""
