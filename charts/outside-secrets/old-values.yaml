fault: ""
