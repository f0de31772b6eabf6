"""The app's migrations. One that has been released is never changed."""
