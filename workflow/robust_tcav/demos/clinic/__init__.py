"""The audit study's generated photos of skin lesions, whose causes are known."""
