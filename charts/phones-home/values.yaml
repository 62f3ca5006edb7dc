url: http://updates.example.invalid/
