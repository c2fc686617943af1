"""Reading and writing files: the one table reader, images, and writes that are whole or absent."""
