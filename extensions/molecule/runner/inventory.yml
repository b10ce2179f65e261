---
railyard: {}
