by: Tag
