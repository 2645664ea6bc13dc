using System;

namespace Tickwright
{
    /// <summary>A refusal or a failure, with a stable code and a message that names the cause.</summary>
    public class TickwrightException : Exception
    {
        /// <summary>Makes an exception with a code and a message for people.</summary>
        public TickwrightException(
            ErrorCode code, string message, TimeSpan retryAfter = default, Exception? cause = null)
            : base(message, cause)
        {
            Code = code;
            RetryAfter = retryAfter;
        }

        /// <summary>The server's code, or the SDK's own for what it found itself.</summary>
        public ErrorCode Code { get; }

        /// <summary>If not zero, the server is only busy, and asks to be tried again after this long.</summary>
        public TimeSpan RetryAfter { get; }

        /// <summary>Whether trying again could help.</summary>
        public bool IsTransient => Code is ErrorCode.Disconnected or ErrorCode.TimedOut or ErrorCode.ServerFull
            or ErrorCode.ShuttingDown or ErrorCode.TooSlow or ErrorCode.RateLimited or ErrorCode.Unavailable
            or ErrorCode.MatchMoved;

        internal static TickwrightException From(Wire.Error error) =>
            new TickwrightException(error.Code, error.Message, TimeSpan.FromMilliseconds(error.RetryAfterMs));
    }

    /// <summary>A connection could not be made, or was lost. The code is <c>Disconnected</c>.</summary>
    public sealed class DisconnectedException : TickwrightException
    {
        /// <summary>Makes an exception that says what happened to the connection.</summary>
        public DisconnectedException(string message, Exception? cause = null, TimeSpan retryAfter = default)
            : base(ErrorCode.Disconnected, message, retryAfter, cause)
        {
        }
    }

    /// <summary>The server sent what cannot be read. The code is <c>Malformed</c> or <c>TooLarge</c>.</summary>
    public sealed class ProtocolException : TickwrightException
    {
        /// <summary>Makes an exception that says what is wrong with the data.</summary>
        public ProtocolException(string message, ErrorCode code = ErrorCode.Malformed)
            : base(code, message)
        {
        }
    }
}
