"""How does the prediction change with each feature?"""
