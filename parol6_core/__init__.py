"""What the other packages share: poses, cameras, the arm, files and reports."""
