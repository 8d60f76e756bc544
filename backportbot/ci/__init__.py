"""What starts the bot in each CI system."""
