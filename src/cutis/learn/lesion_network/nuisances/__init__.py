"""What training views are disturbed with: other cameras, drawn things, and scenes of no skin."""
