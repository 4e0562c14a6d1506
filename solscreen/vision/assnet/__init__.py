"""ASSNet: nine handcrafted features of a flask on a tablet, and a small classifier."""
