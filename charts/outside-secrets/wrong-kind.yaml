fault: wrong-kind
