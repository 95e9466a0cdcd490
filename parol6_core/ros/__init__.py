"""What our nodes and launch files share. Importing it needs ROS."""
