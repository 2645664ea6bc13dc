import numpy as np
from numpy.typing import NDArray

class Packed:
    @property
    def cells(self) -> NDArray[np.int64]: ...
