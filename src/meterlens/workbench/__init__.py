"""The web application: from an uploaded file to a closed finding."""
