"""The audit study's generated images of skin lesions, whose causes are known."""
